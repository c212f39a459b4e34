"""A group's posterior and evidence by quadrature, for up to two parameters a person."""
