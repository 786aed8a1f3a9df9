//! `embed [PORT]`, and then `curl localhost:8000/triple --json '[1, 2]'`, or open `/ml/docs`.

use larissa_api::Api;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::args().nth(1).map_or(Ok(8000), |port| port.parse())?;
    let api = Api::new(embed::engine()?);
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}/ml/docs", listener.local_addr()?);

    let serving = axum::serve(listener, embed::app(api.clone()));
    let stop = async move {
        _ = tokio::signal::ctrl_c().await;
        // Readiness fails from here on, and batches that were waiting to fill run at once.
        api.drain();
    };
    Ok(serving.with_graceful_shutdown(stop).await?)
}
