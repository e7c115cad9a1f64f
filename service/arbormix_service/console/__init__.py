"""The web console: its files in `static`, and the neighbourhoods that it and `Model.plot` show."""
