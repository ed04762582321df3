"""Arrays in, arrays out: mergeable sums, EM and the Bhattacharyya bound."""
