"""Outside ratings, from a user's file to a table that is safe to train on.

A table takes this road:

1. `reading` turns the files into `Ratings`, and `genders` decides whose they are.
2. `audit` looks for tournament results in each season. It gathers `evidence` column by column, and
   draws `verdicts` from it. A rating is judged by `tracing` it to our own `statistics`.
3. `repair` takes the results out again, with a decontamination plugin.
4. `safe_tables` does all that for a run, and decides which seasons it may train on and forecast.
"""
