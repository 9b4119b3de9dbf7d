//! The guest's error numbers, and the ways in which a system call ends without a result.

/// A guest error number. Linux hosts on x86-64 and AArch64 use the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Errno(pub(crate) u16);

macro_rules! errnos {
    ($($name:ident = $number:literal),+ $(,)?) => { $(pub(crate) const $name: Errno = Errno($number);)+ };
}

errnos! {
    EPERM = 1, ENOENT = 2, ESRCH = 3, EINTR = 4, EIO = 5, ENXIO = 6, E2BIG = 7, ENOEXEC = 8, EBADF = 9,
    ECHILD = 10, EAGAIN = 11, ENOMEM = 12, EACCES = 13, EFAULT = 14, EEXIST = 17, EXDEV = 18, ENODEV = 19,
    ENOTDIR = 20, EISDIR = 21, EINVAL = 22, EMFILE = 24, ENOTTY = 25, EFBIG = 27, ENOSPC = 28, ESPIPE = 29,
    EPIPE = 32, ERANGE = 34, EDEADLK = 35, ENAMETOOLONG = 36, ENOSYS = 38, ELOOP = 40, ENOMSG = 42, EIDRM = 43,
    ENODATA = 61, EOVERFLOW = 75, ELIBBAD = 80, ENOTSOCK = 88, EMSGSIZE = 90, EPROTOTYPE = 91, ENOPROTOOPT = 92,
    EOPNOTSUPP = 95, EAFNOSUPPORT = 97, EADDRINUSE = 98, EISCONN = 106, ENOTCONN = 107, ETIMEDOUT = 110,
    ECONNREFUSED = 111,
}

impl From<rustix::io::Errno> for Errno {
    fn from(error: rustix::io::Errno) -> Errno {
        Errno(error.raw_os_error() as u16)
    }
}

impl From<std::io::Error> for Errno {
    fn from(error: std::io::Error) -> Errno {
        error.raw_os_error().map_or(EIO, |number| Errno(number as u16))
    }
}

impl std::fmt::Display for Errno {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let text = std::io::Error::from_raw_os_error(self.0.into()).to_string().to_lowercase();
        formatter.write_str(text.split(" (os error").next().unwrap_or(&text))
    }
}

/// Why a system call has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Error(Errno),
    /// The thread must wait. The call is made again from the top when it wakes.
    Block,
    /// The call replaced the thread's registers, or ended the thread.
    NoReturn,
}

impl<E: Into<Errno>> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::Error(error.into())
    }
}

/// What a system call, or a step of one, gives.
pub(crate) type Answer<T = u64> = Result<T, Stop>;

/// Fails with `errno`.
pub(crate) fn fail<T>(errno: Errno) -> Answer<T> {
    Err(Stop::Error(errno))
}

/// Fails with `errno` unless the condition holds.
pub(crate) fn require(condition: bool, errno: Errno) -> Answer<()> {
    if condition { Ok(()) } else { fail(errno) }
}
