"""What more speakers or more minutes will buy."""
