"""What a front end shows, worked out once for all of them."""
