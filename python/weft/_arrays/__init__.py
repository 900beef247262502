"""Array classes and the memory behind them."""
