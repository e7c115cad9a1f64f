"""Pictures are laid out once, as `marks`. The console, SVG and matplotlib only draw those."""
