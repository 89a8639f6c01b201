//! `list-api FILE`: prints a line for each public item in rustdoc's JSON, auto traits included.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("name a file of rustdoc's JSON")?;
    // Blanket impls follow from the others, and come and go with the dependencies.
    let api = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true).build()?;
    for item in api.items() {
        println!("{item}");
    }
    Ok(())
}
