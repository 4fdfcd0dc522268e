"""Setting up an analysis, which the Validation and Costs pages share."""
