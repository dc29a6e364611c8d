"""From handler source text to a script that V8 can run, with the checks made on saving."""
