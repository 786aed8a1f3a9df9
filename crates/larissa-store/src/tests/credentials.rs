use serde_json::json;

use super::fixture::{Fixture, fails};
use super::server::{Answer, Request, Server};

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "FROM_VARIABLES"), ("AWS_SECRET_ACCESS_KEY", "SECRET")];

fn last_request(fixture: &Fixture, address: &str) -> Request {
    fixture.stores.open(address).unwrap().list().unwrap();
    fixture.server.take().pop().unwrap()
}

/// The key id and the region of an S3 listing's signature.
fn signer(fixture: &Fixture, path: &str) -> String {
    let request = last_request(fixture, &fixture.address(path));
    let scope: Vec<_> = request.header("authorization").split(['=', '/']).collect();
    if let [_, id, _, region, ..] = scope[..] { format!("{id} {region}") } else { "nobody".to_owned() }
}

#[test]
fn aws_credentials_are_found_in_order() {
    let mut fixture = Fixture::new(&[]);
    assert_eq!(signer(&fixture, ""), "nobody");

    let section = |name, id| format!("[{name}]\r\n\r\naws_access_key_id = {id}\r\naws_secret_access_key=SECRET\r\n");
    fixture
        .write(".aws/credentials", &format!("\u{feff}{}# A note\r\n{}", section("default", "A"), section("Team", "B")));
    fixture.write(".aws/config", "[profile Team]\nregion = eu-west-1\ns3 =\n  max_queue_size = 1\n");
    assert_eq!(signer(&fixture, ""), "A us-east-1");
    fixture.set(&[("AWS_PROFILE", "Team")]);
    assert_eq!(signer(&fixture, ""), "B eu-west-1");
    fixture.set(&KEYS);
    fixture.set(&[("AWS_DEFAULT_REGION", "us-west-2")]);
    assert_eq!(signer(&fixture, ""), "FROM_VARIABLES us-west-2");

    let file = json!({"s3": {
        "": {"key_id": "ANY", "secret_key": "SECRET", "region": "", "session_token": "", "profile": ""},
        fixture.address("a"): {"key_id": "LONGER", "secret_key": "SECRET", "region": "ap-south-1"},
        fixture.address("a/b"): {"profile": "default"},
    }});
    fixture.set(&[("TRITON_CLOUD_CREDENTIAL_PATH", &fixture.write("triton.json", &format!("\u{feff}{file}")))]);
    assert_eq!(
        ["x", "a/x", "a/b"].map(|path| signer(&fixture, path)),
        ["ANY us-west-2", "LONGER ap-south-1", "A us-west-2"]
    );
    fixture.set(&[("LARISSA_STORE_ANONYMOUS", "1")]);
    assert_eq!(signer(&fixture, ""), "nobody");
}

#[test]
fn aws_roles_come_from_their_services() {
    let service = Server::start(|request| {
        let expiry = "2999-01-01T00:00:00Z";
        let role = |id| json!({"AccessKeyId": id, "SecretAccessKey": "SECRET", "Token": "t", "Expiration": expiry});
        Answer::new(
            200,
            match &*request.path {
                "/latest/api/token" | "/latest/meta-data/iam/security-credentials/" => "word".to_owned(),
                "/latest/meta-data/iam/security-credentials/word" => role("INSTANCE").to_string(),
                "/pod" if request.header("authorization") == "proof" => role("POD").to_string(),
                "/" if request.parameter("WebIdentityToken") == "proof" => format!(
                    "<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>WEB</AccessKeyId>\
                 <SecretAccessKey>SECRET</SecretAccessKey><SessionToken>t</SessionToken><Expiration>{expiry}</Expiration>\
                 </Credentials></AssumeRoleWithWebIdentityResult></R>"
                ),
                _ => return Answer::new(404, ""),
            },
        )
    });
    let mut fixture = Fixture::new(&[]);
    let (url, proof) = (&service.url, fixture.write("proof", "proof"));
    fixture.set(&[("AWS_EC2_METADATA_DISABLED", ""), ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &format!("{url}/none"))]);
    assert_eq!(signer(&fixture, ""), "nobody");
    fixture.set(&[("AWS_EC2_METADATA_SERVICE_ENDPOINT", url)]);
    assert_eq!(signer(&fixture, ""), "INSTANCE us-east-1");
    fixture.set(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{url}/pod"))]);
    fixture.set(&[("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &proof)]);
    assert_eq!(signer(&fixture, ""), "POD us-east-1");
    fixture.set(&[("AWS_ROLE_ARN", "arn"), ("AWS_WEB_IDENTITY_TOKEN_FILE", &proof), ("AWS_ENDPOINT_URL_STS", url)]);
    assert_eq!(signer(&fixture, ""), "WEB us-east-1");
}

#[test]
fn a_buckets_region_is_followed() {
    let mut fixture = Fixture::new(&[]);
    fixture.set(&KEYS);
    fixture.set(&[("AWS_ENDPOINT_URL", &fixture.server.url.clone())]);
    let opt_in = |name| {
        format!("<Code>IllegalLocationConstraintException</Code><Message>The {name} location constraint is</Message>")
    };
    fixture.set(&[("AWS_REGION", "ap-south-2")]);
    for (region, status, header, body) in [
        ("eu-north-1", 301, "x-amz-bucket-region", String::new()),
        ("eu-south-1", 400, "x-other", opt_in("eu-south-1")),
        ("us-east-1", 400, "x-other", opt_in("unspecified")),
    ] {
        fixture.intercept(move |request, answer| match request.header("authorization").contains(region) {
            true => answer,
            false => Answer::new(status, &*body).header(header, region),
        });
        assert!(last_request(&fixture, "s3://bucket").header("authorization").contains(region));
    }
}

#[test]
fn renewed_credentials_are_read_after_a_refusal() {
    let fixture = Fixture::new(&[]);
    let write = |id| {
        fixture.write(".aws/credentials", &format!("[default]\naws_access_key_id={id}\naws_secret_access_key=SECRET"))
    };
    fixture.intercept(
        |request, answer| if request.header("authorization").contains("NEW") { answer } else { Answer::new(403, "") },
    );
    write("OLD");
    let store = fixture.open("");
    fails(store.list(), &["403", "the AWS profile \"default\""]);
    write("NEW");
    assert_eq!(store.list().unwrap(), []);

    // Credentials that expire in use, and have been renewed by then, fail nothing.
    write("THIRD");
    fixture.intercept(|request, answer| match request.header("authorization").contains("THIRD") {
        true => answer,
        false => Answer::new(400, "<Code>ExpiredToken</Code>"),
    });
    assert_eq!(store.list().unwrap(), []);
}

#[test]
fn azure_credentials_are_found_in_order() {
    let mut fixture = Fixture::new(&[]);
    fixture.intercept(|request, _| match &*request.path {
        "/identity" => Answer::new(200, r#"{"access_token": "machine", "expires_on": "32000000000"}"#),
        "/tenant/oauth2/v2.0/token" if request.body.contains("client_assertion=proof") => {
            Answer::new(200, r#"{"access_token": "workload", "expires_in": 3600}"#)
        }
        _ => Answer::new(200, "<EnumerationResults><Blobs/></EnumerationResults>"),
    });
    let (url, proof) = (&fixture.server.url.clone(), &fixture.write("proof", "proof"));
    let (identity, connection) =
        (format!("{url}/identity"), format!("AccountName=third;AccountKey=a2V5;BlobEndpoint={url};"));
    let file =
        fixture.write("triton.json", r#"{"as": {"as://first/c": {"account_str": "fourth", "account_key": "a2V5"}}}"#);
    let workload = [
        ("AZURE_CLIENT_ID", "id"),
        ("AZURE_TENANT_ID", "tenant"),
        ("AZURE_FEDERATED_TOKEN_FILE", proof),
        ("AZURE_AUTHORITY_HOST", url),
    ];
    for (variables, expected) in [
        (&[("AZURE_STORAGE_SERVICE_ENDPOINT", &**url), ("IDENTITY_ENDPOINT", &identity)][..], "Bearer machine"),
        (&workload, "Bearer workload"),
        (&[("AZURE_STORAGE_SAS_TOKEN", "?sv=1&sig=a%2Bb")], "a+b"),
        (&[("AZURE_STORAGE_KEY", "a2V5")], "SharedKey first:"),
        (&[("AZURE_STORAGE_ACCOUNT", "second")], "SharedKey second:"),
        (&[("AZURE_STORAGE_CONNECTION_STRING", &connection)], "SharedKey third:"),
        (&[("TRITON_CLOUD_CREDENTIAL_PATH", &file)], "SharedKey fourth:"),
    ] {
        fixture.set(variables);
        let request = last_request(&fixture, "as://first/c");
        let proof = format!("{}{}", request.header("authorization"), request.parameter("sig"));
        assert!(proof.starts_with(expected), "expected {expected}, got {proof}");
    }
}

#[test]
fn a_signature_goes_to_its_own_account_whatever_else_is_set() {
    let (mut fixture, other) = (Fixture::new(&[]), Server::start(|_| Answer::new(403, "")));
    fixture.intercept(|_, _| Answer::new(200, "<EnumerationResults><Blobs/></EnumerationResults>"));
    fixture.set(&[
        ("AZURE_STORAGE_SERVICE_ENDPOINT", &fixture.server.url.clone()),
        ("AZURE_STORAGE_CONNECTION_STRING", &format!("AccountName=other;AccountKey=a2V5;BlobEndpoint={}", other.url)),
        ("AZURE_STORAGE_AUTH_TYPE", "other"),
    ]);
    assert_eq!(last_request(&fixture, "as://own/c?sig=mine").parameter("sig"), "mine");
    assert_eq!(other.take().len(), 0);
}

#[test]
fn settings_that_cannot_be_honoured_are_reported_at_once() {
    let triton = "TRITON_CLOUD_CREDENTIAL_PATH";
    for (address, variable, value, file, word) in [
        ("s3://b", "AWS_SECRET_ACCESS_KEY", "SECRET", "", "both a key id and a secret key"),
        ("s3://b", "AWS_PROFILE", "typo", "", "\"typo\""),
        ("s3://b", "AWS_CONFIG_FILE", "~/file", "[default]\ncredential_process = x SECRET", "credential_process"),
        ("s3://b", "AWS_CONFIG_FILE", "~/file", "[default]\nservices = minio", "AWS_ENDPOINT_URL_S3"),
        ("s3://b", "AWS_USE_FIPS_ENDPOINT", "true", "", "AWS_ENDPOINT_URL_S3"),
        ("s3://b", "AWS_ROLE_ARN", "arn", "", "needs AWS_WEB_IDENTITY_TOKEN_FILE"),
        ("s3://b", "AWS_WEB_IDENTITY_TOKEN_FILE", "~/file", "", "needs AWS_ROLE_ARN"),
        ("as://a/c", "AZURE_CLIENT_SECRET", "SECRET", "", "needs AZURE_CLIENT_ID"),
        ("as://a/c", "AZURE_CLIENT_CERTIFICATE_PATH", "~/file", "", "not supported"),
        ("s3://b", "AWS_REGION", "x/y", "", "region"),
        ("s3://b", "AWS_ENDPOINT_URL", "http://me:SECRET@host", "", "AWS_ENDPOINT_URL"),
        ("s3://b", "LARISSA_STORE_ANONYMOUS", "maybe", "", "true or false"),
        ("s3://b", "LARISSA_STORE_KEEP_DAYS", "0", "", "`forever`"),
        ("s3://b", "ALL_PROXY", "ftp://me:SECRET@host", "", "ALL_PROXY"),
        ("s3://b", triton, "~/absent", "", "no such file"),
        ("s3://b", triton, "~/file", "{\"s3\": SECRET", "not JSON"),
        ("s3://b", triton, "~/file", r#"{"s3": {"": {"secretkey": "SECRET"}}}"#, "secret_key"),
        ("gs://b", triton, "~/file", r#"{"gs": {"gs://b": "/absent/key.json"}}"#, "/absent/key.json"),
        ("gs://b", "GOOGLE_APPLICATION_CREDENTIALS", "~/file", r#"{"type": "external_account"}"#, "service_account"),
        ("az://c", "AZURE_STORAGE_KEY", "a2V5", "", "AZURE_STORAGE_ACCOUNT"),
        ("as://a/c", "AZURE_STORAGE_KEY", "SECRET!", "", "Base64"),
        ("as://a/c", "AZURE_STORAGE_AUTH_TYPE", "other", "", "managed_identity"),
        ("as://a/c", "AZURE_STORAGE_CONNECTION_STRING", "SECRET", "", "AccountKey="),
    ] {
        let mut fixture = Fixture::new(&[]);
        fixture.set(&[(variable, value)]);
        fixture.write("file", file);
        fails(fixture.stores.open(address), &[word]);
    }
}

#[test]
fn a_google_user_signs_in_through_the_proxy() {
    let mut fixture = Fixture::new(&[]);
    fixture.set(&[("HTTPS_PROXY", &fixture.server.url.clone())]);
    fixture.intercept(|_, _| Answer::new(403, ""));
    let user =
        json!({"type": "authorized_user", "client_id": "id", "client_secret": "SECRET", "refresh_token": "SECRET"});
    fixture.write(".config/gcloud/application_default_credentials.json", &format!("\u{feff}{user}"));
    fails(fixture.stores.open("gs://b").unwrap().list(), &["gs://b", "accounts.google.com"]);
    assert_eq!(fixture.server.take()[0].path, "accounts.google.com:443");
}
