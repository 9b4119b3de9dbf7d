//! Translates Multi2Sim's files into a machine, and statistics into its reports.
