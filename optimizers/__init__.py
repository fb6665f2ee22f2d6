"""Search over the unit box. Every method hands over a whole population and gets its scores back."""
