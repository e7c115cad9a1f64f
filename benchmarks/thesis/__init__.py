"""The findings of F. Schnitzler's thesis (Liège, 2012), measured on these learners."""
