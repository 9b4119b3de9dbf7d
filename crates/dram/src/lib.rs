//! A DRAM controller and its devices.
