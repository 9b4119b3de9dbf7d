//! report.html: one file that needs no network. Each part of it has a limit, so the whole stays under 5 MB.

mod headline;
mod sections;
mod study;
mod tables;
mod verdicts;

use ergscope_results::{Error, Folder};

use crate::data::Data;
use crate::markup::Markup;
use crate::scene::Scene;

pub(crate) use study::of_study;

/// Should text ever escape, it could still load nothing and send nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
/// The room for all that follows the first screen.
const SECTION_BYTES: usize = 4_800_000;
/// The widths of a figure across the page, and of one beside another.
const WIDE: f64 = 1160.0;
const HALF: f64 = 564.0;

/// A section's heading, its anchor and its content, which is empty if it does not apply.
type Section = (&'static str, &'static str, Markup);

/// The page of a run.
pub fn page(folder: &Folder) -> Result<String, Error> {
    let data = Data::read(folder)?;
    let sections = sections::all(&data, folder)?;
    Ok(document(&headline::subject(data.run, 60), sections, |page| headline::write(page, &data)))
}

fn document(subject: &str, mut sections: Vec<Section>, first_screen: impl FnOnce(&mut Markup)) -> String {
    sections.retain(|(.., content)| !content.is_empty());
    fit(&mut sections);
    let mut page = Markup::default();
    page.literal("<!doctype html>\n");
    page.element("html", &[("lang", "en")], |page| {
        page.element("head", &[], |page| head(page, subject));
        page.element("body", &[], |page| {
            navigation(page, &sections);
            page.element("main", &[], |page| {
                first_screen(page);
                for (title, id, content) in &sections {
                    page.element("section", &[("id", id)], |page| {
                        page.leaf("h2", &[], title);
                        page.append(content);
                    });
                }
            });
            page.element("script", &[], |page| page.literal(include_str!("page.js")));
        });
    });
    page.finish() + "\n"
}

/// Should every part be near its limit at once, the largest sections give way.
fn fit(sections: &mut [Section]) {
    while sections.iter().map(|section| section.2.len()).sum::<usize>() > SECTION_BYTES
        && let Some((.., largest)) = sections.iter_mut().max_by_key(|section| section.2.len())
    {
        *largest = Markup::default();
        largest.leaf(
            "p",
            &[("class", "notice")],
            "This section would make the page too large. ergscope plot draws its figures.",
        );
    }
}

fn head(page: &mut Markup, subject: &str) {
    page.void("meta", &[("charset", "utf-8")]);
    page.void("meta", &[("http-equiv", "Content-Security-Policy"), ("content", POLICY)]);
    page.void("meta", &[("name", "viewport"), ("content", "width=device-width, initial-scale=1")]);
    page.void("link", &[("rel", "icon"), ("href", "data:,")]);
    page.leaf("title", &[], &format!("{subject} · Ergscope"));
    page.element("style", &[], |page| page.literal(include_str!("page.css")));
}

fn navigation(page: &mut Markup, sections: &[Section]) {
    page.element("nav", &[], |page| {
        page.leaf("a", &[("class", "brand"), ("href", "#")], "Ergscope");
        for (title, id, _) in sections {
            page.leaf("a", &[("href", &format!("#{id}"))], title);
        }
        page.leaf("button", &[("id", "theme")], "Light / dark");
    });
}

/// Adds a figure, unless `draw` draws nothing. The caption names it as `ergscope plot` does.
fn figure(page: &mut Markup, name: &str, width: f64, title: &str, draw: impl FnOnce(&mut Scene)) {
    let mut scene = Scene::new(width);
    draw(&mut scene);
    if scene.is_empty() {
        return;
    }
    page.classed("figure", if width == WIDE { "wide" } else { "" }, |page| {
        if !title.is_empty() {
            page.leaf("h3", &[], title);
        }
        let subject =
            crate::FIGURES.iter().find(|figure| figure.name == name).map_or(name, |figure| figure.subject);
        scene.embed(subject, page);
        page.leaf("figcaption", &[], &format!("ergscope plot DIR {name}"));
    });
}

/// What `fill` adds, two figures abreast. It is empty if that adds nothing.
fn grid(fill: impl FnOnce(&mut Markup)) -> Markup {
    let (mut content, mut grid) = (Markup::default(), Markup::default());
    fill(&mut content);
    if !content.is_empty() {
        grid.classed("div", "grid", |grid| grid.append(&content));
    }
    grid
}
