"""The web page that shows a lab live, or recorded sessions click by click.

`live` serves it for a running service, and `viewer` for recorded data. `overview` and `participant` work out
what its two views show, `changes` and `downloads` carry out what its buttons ask for, and `web` is the
server. The page's HTML, CSS and JavaScript are in the folder `page`.
"""
