"""Everything the product says about a delivery."""
