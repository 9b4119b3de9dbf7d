use ergscope_engine::Random;

use super::*;

fn fit(text: &str) -> Result<Fit, crate::Error> {
    Model::fit(&Table::parse(text)?, &FitOptions { watts: "watts", units: 80, wanted: &|_| true })
}

fn made_up(header: &str, watts: impl Fn(f64, f64) -> f64) -> String {
    let mut random = Random::new(5);
    let row = |_| {
        let [a, b, cycles] = [(); 3].map(|()| 1.0 + random.below(70) as f64);
        format!("{},{b},{cycles},{}\n", a * cycles, watts(a, b))
    };
    format!("{header}\n{}", (0..30).map(row).collect::<String>())
}

#[test]
fn an_exact_model_is_found_and_idle_units_become_active_ones() {
    let text = made_up("L1_RH,Num_Idle_SMs,Elapsed_Cycles,watts", |hits, idle| {
        40.0 + 2.0 * hits + 0.5 * (80.0 - idle)
    });
    let fit = fit(&text).unwrap();
    assert!(fit.cross_validated_error < 1e-6);
    assert!((fit.model.coefficients["Num_Active_SMs"] - 0.5).abs() < 1e-5);
    let new = Table::parse("elapsed cycles;l1_rh;Num_Idle_SMs\n100;1000;60").unwrap();
    assert!((fit.model.predict(&new).unwrap()[0] - 70.0).abs() < 1e-4);
}

#[test]
fn a_counter_that_lowers_power_gets_no_coefficient() {
    let fit =
        fit(&made_up("cpu.instructions,energy.total_j,cpu.cycles,watts", |rate, _| 200.0 - rate)).unwrap();
    assert!(fit.model.coefficients.is_empty());
    assert!(fit.cross_validated_error > fit.training_error);
    assert_eq!(fit.ignored, ["energy.total_j"]);
}

#[test]
fn a_spreadsheet_reads_as_clean_csv_does() {
    let clean = "kernel,L1_RH,Elapsed_Cycles,watts\na,1500,1000,50.5\nb,4000,1000,75.25\n";
    for saved in [
        "sep=;\r\nMeasured;;;\r\n;;;\r\nkernel;L1_RH;Elapsed_Cycles;Watts;\r\na;1.500;1.000;50,5;\r\n;;;\r\nb;4000;1E+03;75,25\r\nTotal;5500;2000;125,75",
        "\"watts\", l1_rh ,Elapsed_Cycles\r50.5,\"1,500\",1000\r75.25,\"4,000\",1000\r\r",
    ] {
        assert_eq!(fit(saved).unwrap().model, fit(clean).unwrap().model);
    }
}

#[test]
fn a_bad_cell_is_refused_with_its_line() {
    let error =
        |rows: &str| fit(&format!("L1_RH;Elapsed_Cycles;watts\r\n\r\n{rows}")).unwrap_err().to_string();
    assert_eq!(error("1;2;3\r\n1;0;3"), "line 4: Elapsed_Cycles must be above zero");
    assert!(error("1;2;n/a").starts_with("line 3: watts: \"n/a\" is not a number"));
    assert!(error("1,234;2;3").contains("two ways"));
}
