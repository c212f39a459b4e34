"""Files and folders, whatever they hold: reading text, writing atomically, locking, and listing a folder."""
