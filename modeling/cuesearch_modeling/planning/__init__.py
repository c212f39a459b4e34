"""Before anyone is paid: choosing the items of a study, and checking them."""
