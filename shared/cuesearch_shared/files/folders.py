from cuesearch_shared.files.atomic import is_new_or_empty, write_file, write_folder

__all__ = ["is_new_or_empty", "write_file", "write_folder"]
