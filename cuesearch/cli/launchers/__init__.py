"""Desktop icons that start a booth or the service. They run `cuesearch.cli.launched`."""
