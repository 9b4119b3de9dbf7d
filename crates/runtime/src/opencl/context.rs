//! Contexts. Each has the one device.

use super::error::Error::*;
use super::error::{Result, require};
use super::objects::{DEVICE, Handle, PLATFORM};
use super::platform::match_device;
use super::query::{Query, uint};
use super::{Api, Notify};

const PROPERTY_PLATFORM: u64 = 0x1084;
const PROPERTY_USER_SYNC: u64 = 0x1085;

pub(super) struct Context {
    /// As the program gave them, with the final zero.
    properties: Vec<u64>,
}

impl Api<'_> {
    /// No error comes about later that `notify` would have to tell.
    pub(super) fn create_context(
        &mut self,
        properties: u64,
        count: u32,
        devices: u64,
        notify: Notify,
    ) -> Result<Handle> {
        require(count > 0, InvalidValue)?;
        notify.check()?;
        self.check_devices(count, devices)?;
        self.open_context(properties)
    }

    pub(super) fn create_context_from_type(
        &mut self,
        properties: u64,
        types: u64,
        notify: Notify,
    ) -> Result<Handle> {
        notify.check()?;
        match_device(types)?;
        self.open_context(properties)
    }

    fn open_context(&mut self, list: u64) -> Result<Handle> {
        let mut properties = Vec::new();
        while list != 0 && properties.len().is_multiple_of(2) {
            let index = properties.len() as u64;
            let name = self.guest.word(list, index)?;
            require(!properties.iter().step_by(2).any(|&earlier| earlier == name), InvalidProperty)?;
            properties.push(name);
            if name != 0 {
                let value = self.guest.word(list, index + 1)?;
                require(
                    name == PROPERTY_PLATFORM || name == PROPERTY_USER_SYNC && value <= 1,
                    InvalidProperty,
                )?;
                require(name != PROPERTY_PLATFORM || value == PLATFORM, InvalidPlatform)?;
                properties.push(value);
            }
        }
        self.collect_orphans();
        self.create(Context { properties }, None)
    }

    pub(super) fn context_info(&mut self, handle: Handle, query: Query) -> Result {
        let context = self.objects.get::<Context>(handle)?;
        let value = match query.name {
            0x1080 => uint(self.objects.references(handle)),
            0x1081 => self.word(DEVICE),
            0x1082 => self.words(&context.properties),
            0x1083 => uint(1u32), // NUM_DEVICES
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }
}
