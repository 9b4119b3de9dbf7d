//! The topology in Graphviz's language.

use crate::graph::Graph;

/// Inches between the routers of a grid, which `neato` honours.
const GRID_PITCH: usize = 2;

pub(crate) fn draw(graph: &Graph) -> String {
    let mut text = String::from("digraph network {\n");
    for (id, node) in graph.nodes.iter().enumerate() {
        let shape = match node.bus_lanes {
            _ if graph.is_endpoint(id) => "box",
            Some(_) => "hexagon",
            None => "ellipse",
        };
        let position = graph.grid.filter(|_| !graph.is_endpoint(id)).map_or(String::new(), |grid| {
            let [column, row] = grid.coordinates(id - graph.endpoints);
            format!(", pos=\"{},{}!\"", column * GRID_PITCH, (grid.size[1] - 1 - row) * GRID_PITCH)
        });
        text += &format!("  n{id} [label=\"{}\", shape={shape}{position}];\n", escape(&node.name));
    }
    for link in &graph.links {
        match graph.link_between(link.to, link.from) {
            None => text += &format!("  n{} -> n{};\n", link.from, link.to),
            Some(_) if link.from < link.to => {
                text += &format!("  n{} -> n{} [dir=both];\n", link.from, link.to)
            }
            Some(_) => {}
        }
    }
    text + "}\n"
}

/// Graphviz reads backslash escapes and HTML entities in a label.
fn escape(name: &str) -> String {
    name.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}
