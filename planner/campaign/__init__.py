"""Ask and tell, and the store behind them."""
