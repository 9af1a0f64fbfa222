"""Every measured figure in the docs comes from one of these modules."""
