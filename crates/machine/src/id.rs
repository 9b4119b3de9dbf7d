//! The `[cpu.id]` table.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The sizes of CPUID's fields.
const VENDOR_LENGTH: usize = 12;
const MAX_BRAND_LENGTH: usize = 47;
const MAX_FAMILY: u32 = 15 + 255;
const MAX_MODEL: u32 = 255;

/// What CPUID tells the guest, on every kind of core. Libraries pick their routines by it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessorId {
    /// The vendor's twelve characters.
    pub vendor: String,
    /// The family, as /proc/cpuinfo shows it.
    pub family: u32,
    /// The model, as /proc/cpuinfo shows it.
    pub model: u32,
    /// The processor's name.
    pub brand: String,
}

impl ProcessorId {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        if self.vendor.len() != VENDOR_LENGTH || !is_plain(&self.vendor) {
            let cause = format!("must be {VENDOR_LENGTH} ASCII characters, such as \"GenuineIntel\"");
            return Err(ConfigError::new("vendor", cause));
        }
        if self.brand.len() > MAX_BRAND_LENGTH || !is_plain(&self.brand) {
            return Err(ConfigError::new(
                "brand",
                format!("must be at most {MAX_BRAND_LENGTH} ASCII characters"),
            ));
        }
        ConfigError::check_range("family", self.family, 0..=MAX_FAMILY)?;
        ConfigError::check_range("model", self.model, 0..=MAX_MODEL)
    }
}
