//! Summaries of a run's results.
