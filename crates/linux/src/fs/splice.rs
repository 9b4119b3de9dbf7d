//! `splice`, `tee` and `vmsplice`. They copy, where Linux would hand pages on.

use super::io::{CHUNK, Transfer};
use super::{Class, FileId};
use crate::Kernel;
use crate::errno::*;
use crate::ipc::Endpoint;

const NON_BLOCKING: u32 = 2;

impl Kernel {
    fn pipe_end(&self, file: FileId) -> Option<Endpoint> {
        self.files[file].endpoint().filter(|end| end.socket.is_none())
    }

    /// Each side is a descriptor and the address of an offset, or 0.
    pub(crate) fn sys_splice(
        &mut self,
        from: (i32, u64),
        to: (i32, u64),
        count: u64,
        options: u32,
    ) -> Answer {
        let (source, sink) = (self.file_of(from.0)?, self.file_of(to.0)?);
        let Some(input) = self.files[source].endpoint() else {
            return self.sys_transfer(Transfer::Splice, from, to, count);
        };
        require(
            self.pipe_end(source).or(self.pipe_end(sink)).is_some() && !self.files[sink].appends(),
            EINVAL,
        )?;
        require(from.1 == 0, ESPIPE)?;
        let offset = (to.1 != 0).then(|| self.read_words::<1>(to.1).map(|[offset]| offset)).transpose()?;
        self.check_offset(sink, offset)?;
        let moved = self.copy_from_endpoint((source, input), sink, offset, count, options)?;
        if moved > 0 {
            self.read_endpoint(input, moved as usize, false)?;
        }
        offset.map_or(Ok(()), |offset| self.write_words(to.1, &[offset + moved])).map(|()| moved)
    }

    pub(crate) fn sys_tee(&mut self, from: i32, to: i32, count: u64, options: u32) -> Answer {
        let (source, sink) = (self.file_of(from)?, self.file_of(to)?);
        let input = self.pipe_end(sink).and(self.pipe_end(source)).ok_or(EINVAL)?;
        self.copy_from_endpoint((source, input), sink, None, count, options)
    }

    /// Leaves the bytes in the source.
    fn copy_from_endpoint(
        &mut self,
        (source, input): (FileId, Endpoint),
        sink: FileId,
        offset: Option<u64>,
        count: u64,
        options: u32,
    ) -> Answer {
        require(self.files[source].readable() && self.files[sink].writable(), EBADF)?;
        require(self.pipe_end(sink).is_none_or(|end| end.output != input.input), EINVAL)?;
        if count == 0 {
            return Ok(0);
        }
        let may_wait = options & NON_BLOCKING == 0;
        let bytes =
            self.peek_endpoint(input, count.min(CHUNK) as usize, may_wait && self.files[source].blocks())?;
        // A write to a host pipe that was cut short has counted its bytes.
        let done = self.call().progress;
        let rest = bytes.get(done as usize..).unwrap_or_default();
        if rest.is_empty() {
            return Ok(bytes.len() as u64);
        }
        match self.push(sink, rest, offset) {
            Err(Stop::Block) if !may_wait && self.pipe_end(sink).is_some() => fail(EAGAIN),
            pushed => Ok(done + pushed? as u64),
        }
    }

    pub(crate) fn sys_vmsplice(&mut self, fd: i32, vector: u64, count: u64, options: u32) -> Answer {
        let file = self.file_of(fd)?;
        require(self.pipe_end(file).is_some() || self.files[file].host(Class::Stream).is_some(), EBADF)?;
        let call = if self.files[file].writable() { Kernel::sys_writev } else { Kernel::sys_readv };
        match call(self, fd, vector, count, None) {
            // Unlike a write, it returns once something has moved.
            Err(Stop::Block) if self.call().progress > 0 => Ok(self.call().progress),
            Err(Stop::Block) if options & NON_BLOCKING != 0 => fail(EAGAIN),
            answer => answer,
        }
    }
}
