//! Rectangles on a die, and a way to lay them out from their areas.

/// A rectangle of a die. Lengths are in metres.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// Its name.
    pub name: String,
    /// Its left and bottom edges.
    pub origin: [f64; 2],
    /// Its width and height.
    pub size: [f64; 2],
}

impl Block {
    pub(crate) fn area(&self) -> f64 {
        self.size[0] * self.size[1]
    }

    pub(crate) fn end(&self, axis: usize) -> f64 {
        self.origin[axis] + self.size[axis]
    }

    /// How far two blocks run side by side along an axis. A gap is negative.
    pub(crate) fn overlap(&self, other: &Block, axis: usize) -> f64 {
        self.end(axis).min(other.end(axis)) - self.origin[axis].max(other.origin[axis])
    }
}

/// The blocks of a die.
#[derive(Clone, Debug, PartialEq)]
pub struct Floorplan {
    pub(crate) blocks: Vec<Block>,
}

/// What is to be laid out: a block with its area in square metres, or tiles that stay together.
pub(crate) enum Tile {
    Block(String, f64),
    Group(Vec<Tile>),
}

impl Tile {
    fn area(&self) -> f64 {
        match self {
            Tile::Block(_, area) => *area,
            Tile::Group(tiles) => area_of(tiles),
        }
    }
}

fn area_of(tiles: &[Tile]) -> f64 {
    tiles.iter().map(Tile::area).sum()
}

impl Floorplan {
    /// Its blocks.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// A square die on which neighbours in the list are neighbours.
    pub(crate) fn generate(tiles: &[Tile]) -> Floorplan {
        let mut floorplan = Floorplan { blocks: Vec::new() };
        floorplan.slice(tiles, [0.0; 2], [area_of(tiles).sqrt(); 2]);
        floorplan
    }

    /// Cuts a rectangle across its longer side, as near the middle as the tiles allow.
    fn slice(&mut self, tiles: &[Tile], origin: [f64; 2], size: [f64; 2]) {
        match tiles {
            [] => {}
            [Tile::Block(name, _)] => self.blocks.push(Block { name: name.clone(), origin, size }),
            [Tile::Group(inner)] => self.slice(inner, origin, size),
            _ => {
                let share = |cut: usize| area_of(&tiles[..cut]) / area_of(tiles);
                let imbalance = |&cut: &usize| (share(cut) - 0.5).abs();
                let cut = (1..tiles.len()).min_by(|a, b| imbalance(a).total_cmp(&imbalance(b))).unwrap_or(1);
                let axis = usize::from(size[1] > size[0]);
                let (mut first, mut second, mut middle) = (size, size, origin);
                first[axis] *= share(cut);
                second[axis] -= first[axis];
                middle[axis] += first[axis];
                self.slice(&tiles[..cut], origin, first);
                self.slice(&tiles[cut..], middle, second);
            }
        }
    }

    /// The lowest and highest edge along an axis.
    pub(crate) fn bounds(&self, axis: usize) -> [f64; 2] {
        let widen =
            |[low, high]: [f64; 2], block: &Block| [low.min(block.origin[axis]), high.max(block.end(axis))];
        self.blocks.iter().fold([f64::MAX, f64::MIN], widen)
    }

    /// Its width and height.
    pub(crate) fn size(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.bounds(axis)).map(|[low, high]| high - low)
    }
}
