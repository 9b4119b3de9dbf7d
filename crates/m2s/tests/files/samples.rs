//! The files that the tests start from.

pub(crate) const MACHINE: &str =
    "--x86-sim detailed --x86-config @x86.ini --mem-config @mem.ini --net-config @net.ini";
pub(crate) const FILES: [(&str, &str); 4] =
    [("x86.ini", X86), ("mem.ini", MEMORY), ("net.ini", NETWORK), ("dram.ini", DRAM)];

pub(crate) const X86: &str = "\
[General]
Cores = 2
Threads = 2
Frequency = 2000
[Queues]
RobKind = Shared
RobSize = 48
[FunctionalUnits]
FpAdd.OpLat = 7
XmmFloatCompare.OpLat = 3
[BranchPredictor]
Kind = Bimodal
Bimod.Size = 2048
";

/// Two first levels with half the second level's block, over two interleaved memories on a custom network.
pub(crate) const MEMORY: &str = "\
[CacheGeometry small]
Sets = 2
Assoc = 2
BlockSize = 32
Latency = 1
[CacheGeometry large]
Sets = 8
Assoc = 4
BlockSize = 64
Latency = 9
Policy = FIFO
[Module left]
Type = Cache
Geometry = small
LowNetwork = top
LowModules = gpu-l2
[Module right]
Type = Cache
Geometry = small
LowNetwork = top
LowModules = gpu-l2
[Module gpu-l2]
Type = Cache
Geometry = large
HighNetwork = top
LowNetwork = star
LowNetworkNode = a
LowModules = even odd
[Module even]
Type = MainMemory
BlockSize = 64
Latency = 50
HighNetwork = star
HighNetworkNode = b
AddressRange = ADDR DIV 64 MOD 2 EQ 0
[Module odd]
Type = MainMemory
BlockSize = 64
Latency = 50
HighNetwork = star
HighNetworkNode = c
AddressRange = ADDR DIV 64 MOD 2 EQ 1
[Network top]
DefaultInputBufferSize = 80
DefaultOutputBufferSize = 80
DefaultBandwidth = 40
[Entry first]
Arch = x86
Core = 0
Thread = 0
Module = left
[Entry second]
Type = CPU
Core = 1
Thread = 0
DataModule = right
InstModule = left
";

/// `a`, `b` and `c` lie round a switch, `c` across a bus. Nothing leads to `d`.
pub(crate) const NETWORK: &str = "\
[Network.star]
DefaultInputBufferSize = 144
DefaultOutputBufferSize = 144
DefaultBandwidth = 8
[Network.star.Node.a]
Type = EndNode
[Network.star.Node.b]
Type = EndNode
[Network.star.Node.c]
Type = EndNode
[Network.star.Node.d]
Type = EndNode
[Network.star.Node.hub]
Type = Switch
[Network.star.Bus.rail]
Lanes = 2
[Network.star.Link.one]
Source = a
Dest = hub
Type = Bidirectional
VC = 2
[Network.star.Link.two]
Source = hub
Dest = b
Type = Bidirectional
[Network.star.BusPort.three]
Bus = rail
Node = hub
[Network.star.BusPort.four]
Bus = rail
Node = c
";

/// The first controller has 128 MiB.
pub(crate) const DRAM: &str = "\
[DRAMsystem.main]
NumLogicalChannels = 2
[DRAMsystem.main.Controller.low]
tCAS = 20
[DRAMsystem.main.Controller.high]
RowBufferPolicy = ClosePage
[DRAMsystem.main.Requests]
Request[0] = 1 READ 0x0
Request[1] = 100 READ 0x40
Request[2] = 100 READ 0x8000000
Request[3] = 200 WRITE 0x8000040
";

pub(crate) const COMMANDS: &str = "\
[Commands]
Command[0] = SetBlock left 1 0 0x1020 M
Command[1] = SetBlock gpu-l2 0 2 0x1000 E
Command[2] = SetOwner gpu-l2 0 2 1 left
Command[3] = SetSharers gpu-l2 0 2 1 left
Command[4] = Access right 1 Load 0x1020
Command[5] = Access right 500 Store 0x40
Command[6] = CheckBlock left 1 0 0x1020 O
Command[7] = CheckBlock right 1 1 0x1020 S
Command[8] = CheckOwner gpu-l2 0 2 1 left
Command[9] = CheckSharers gpu-l2 0 2 1 left right
Command[10] = CheckSharers gpu-l2 0 2 0 None
Command[11] = CheckBlock right 0 1 0x40 M
Command[12] = CheckBlock odd 0 7 0x40 E
Command[13] = CheckOwner odd 0 7 0 gpu-l2
Command[14] = CheckLink odd High Out 72
";

pub(crate) const ROUTES: &str = "\
[Network.star.Routes]
a.to.b = hub:1
a.to.c = hub
hub.to.c = c
b.to.d = hub
[Network.star.Commands]
Command[0] = 1 Send a b 32 7
Command[1] = 1 ExactPosCheck a out_buf_1 7
Command[2] = 3 InBufferCheck hub 7
Command[3] = 7 OutBufferCheck hub 7
Command[4] = 13 NodeCheck b 7
Command[5] = 14 Receive b 7
";
