//! Machine files: their schema, presets and validation.
