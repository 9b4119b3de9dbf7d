//! Colours, by their jobs. The page's style sheet gives each job a light and a dark colour.

/// The steps of a ramp.
pub(crate) const LEVELS: u8 = 32;

type Rgb = [u8; 3];

/// After Okabe and Ito, so that colour-blind readers can tell them apart. page.css has the same.
const SERIES: [Rgb; 8] = [
    [0x00, 0x72, 0xb2],
    [0xe6, 0x9f, 0x00],
    [0x00, 0x9e, 0x73],
    [0xcc, 0x79, 0xa7],
    [0x56, 0xb4, 0xe9],
    [0xd5, 0x5e, 0x00],
    [0xe3, 0xd2, 0x3c],
    [0x9a, 0xa2, 0xab],
];

/// A scale of colours whose lightness falls or rises steadily, so that it also reads in grey.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ramp {
    /// From violet through green to yellow.
    Activity,
    /// From pale to deep blue, for maps that are mostly full.
    Load,
    /// From cream through orange to dark red.
    Heat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Paint {
    /// The background.
    Paper,
    /// The background of a box.
    Panel,
    Grid,
    Muted,
    Ink,
    Series(usize),
    Level(Ramp, u8),
    /// The same in light and dark, for text on a ramp.
    Fixed(Rgb),
}

impl Paint {
    pub(crate) const BLUE: Paint = Paint::Series(0);
    pub(crate) const ORANGE: Paint = Paint::Series(1);
    pub(crate) const GREEN: Paint = Paint::Series(2);
    pub(crate) const PURPLE: Paint = Paint::Series(3);
    pub(crate) const SKY: Paint = Paint::Series(4);
    pub(crate) const RED: Paint = Paint::Series(5);
    pub(crate) const YELLOW: Paint = Paint::Series(6);
    pub(crate) const GREY: Paint = Paint::Series(7);

    /// Black or white, whichever reads better on this paint.
    pub(crate) fn contrast(self) -> Paint {
        let [red, green, blue] = self.rgb().map(f64::from);
        Paint::Fixed(if 0.3 * red + 0.59 * green + 0.11 * blue > 125.0 { [0x14; 3] } else { [0xff; 3] })
    }

    pub(super) fn rgb(self) -> Rgb {
        match self {
            Paint::Paper => [0xff; 3],
            Paint::Panel => [0xf3, 0xf5, 0xf7],
            Paint::Grid => [0xde, 0xe2, 0xe7],
            Paint::Muted => [0x59, 0x63, 0x6e],
            Paint::Ink => [0x1b, 0x21, 0x28],
            Paint::Series(index) => SERIES[index % SERIES.len()],
            Paint::Level(ramp, level) => ramp.rgb(level),
            Paint::Fixed(rgb) => rgb,
        }
    }

    pub(super) fn hex(self) -> String {
        let [red, green, blue] = self.rgb();
        format!("#{red:02x}{green:02x}{blue:02x}")
    }

    /// Its colour in the page, which follows the theme.
    pub(crate) fn css(self) -> String {
        match self {
            Paint::Paper => "var(--paper)".into(),
            Paint::Panel => "var(--panel)".into(),
            Paint::Grid => "var(--grid)".into(),
            Paint::Muted => "var(--muted)".into(),
            Paint::Ink => "var(--ink)".into(),
            Paint::Series(index) => format!("var(--series{})", index % SERIES.len()),
            Paint::Level(..) | Paint::Fixed(_) => self.hex(),
        }
    }
}

impl Ramp {
    /// The level at a fraction of the way up.
    pub(crate) fn level(fraction: f64) -> u8 {
        ((fraction * f64::from(LEVELS)) as u8).min(LEVELS - 1)
    }

    pub(crate) fn paint(self, fraction: f64) -> Paint {
        Paint::Level(self, Ramp::level(fraction))
    }

    fn rgb(self, level: u8) -> Rgb {
        let stops: [Rgb; 5] = match self {
            Ramp::Activity => [[72, 40, 120], [55, 92, 150], [33, 145, 140], [98, 200, 98], [250, 226, 40]],
            Ramp::Load => [[214, 234, 248], [158, 204, 236], [92, 166, 216], [34, 122, 186], [14, 80, 146]],
            Ramp::Heat => [[255, 244, 200], [253, 200, 110], [243, 134, 56], [206, 56, 44], [118, 12, 48]],
        };
        let place = f64::from(level) / f64::from(LEVELS - 1) * (stops.len() - 1) as f64;
        let below = (place as usize).min(stops.len() - 2);
        let (low, high) = (stops[below].map(f64::from), stops[below + 1].map(f64::from));
        std::array::from_fn(|part| {
            (low[part] + (high[part] - low[part]) * (place - below as f64)).round() as u8
        })
    }
}
