//! The page in headless Chromium, and figures in other programs. `scripts/test --full` runs these.

use std::fs;

use crate::figures::saxpy;
use crate::support::{Run, Scratch, text};

/// Opens a run's page with browser.js added, and returns the lines of its console.
fn console(scratch: &Scratch, run: &Run) -> Vec<String> {
    let page = fs::read_to_string(run.folder.join("report.html")).unwrap();
    let driver = format!("<script>{}</script></body>", include_str!("browser.js"));
    scratch.write("driven.html", page.replace("</body>", &driver));
    let mut chromium = scratch.command("timeout");
    chromium.args([
        "200",
        "chromium",
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--window-size=1300,900",
    ]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    chromium
        .args(["--user-data-dir=profile", "--enable-logging=stderr", "--dump-dom"])
        .env("HOME", scratch.path(""));
    // Chromium's sandbox refuses root.
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let output = chromium.arg(format!("file://{}", scratch.path("driven.html").display())).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stderr).lines().filter(|line| line.contains(":CONSOLE")).map(String::from).collect()
}

#[test]
fn the_page_sorts_zooms_and_changes_theme_with_nothing_on_its_console() {
    let scratch = Scratch::new();
    let runs = [
        (saxpy(&scratch, ""), "theme table flame zoom kernels"),
        (
            scratch.run("", &["./guest", "threads", "</script><script>console.log(1)//"]),
            "theme table flame zoom",
        ),
        (scratch.run("--mode functional", &["./guest", "cpu"]), "theme"),
    ];
    for (run, driven) in runs {
        let lines = console(&scratch, &run);
        assert!(lines.len() == 1 && lines[0].contains(&format!("\"drove {driven}\"")), "{lines:#?}");
    }
}

/// The share of dark pixels in each of 6 by 6 parts of what Ghostscript draws.
fn darkness(scratch: &Scratch, file: &str) -> Vec<f64> {
    let flags = "-q -dBATCH -dNOPAUSE -dEPSCrop -dPDFSTOPONERROR -sDEVICE=pgmraw -r150 -sOutputFile=-";
    let output = scratch.command("gs").args(flags.split(' ')).arg(file).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{file}: {}", text(&output.stderr));
    let mut lines = output.stdout.splitn(5, |&byte| byte == b'\n');
    let size: Vec<usize> = text(lines.nth(2).unwrap()).split(' ').map(|word| word.parse().unwrap()).collect();
    let mut parts = vec![0.0; 36];
    for (place, _) in lines.nth(1).unwrap().iter().enumerate().filter(|&(_, &grey)| grey < 200) {
        parts[place / size[0] * 6 / size[1] * 6 + place % size[0] * 6 / size[0]] +=
            36.0 / (size[0] * size[1]) as f64;
    }
    parts
}

#[test]
fn ghostscript_draws_the_pdf_and_the_eps_alike() {
    let scratch = Scratch::new();
    scratch.run("", &["./guest", "threads"]);
    for figure in ["slots", "mshr", "memory-loads", "memory-stores --surface", "floorplan"] {
        let [pdf, eps] = ["figure.pdf", "figure.eps"].map(|file| {
            scratch.prints(&format!("plot out0 {figure} --out {file}"));
            darkness(&scratch, file)
        });
        assert!(pdf.iter().filter(|&&dark| dark > 0.005).count() > 10, "{figure} is blank");
        assert!(pdf.iter().zip(&eps).all(|(pdf, eps)| (pdf - eps).abs() < 0.05), "{figure}: {pdf:?} {eps:?}");
    }
}
