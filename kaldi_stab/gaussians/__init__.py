"""Arrays in, arrays out: sufficient statistics, EM and the Bhattacharyya bound."""
