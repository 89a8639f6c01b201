use crm::attachments::Attachments;
use crm::error::CrmError;
use serde_json::{Value, json};

use crate::fixture::{Crm, assert_has};

fn download(crm: &Crm, id: &Value) -> Value {
    crm.result("support", "attachments_download", &json!({"attachment_id": id}))["content"][0].take()
}

#[test]
fn an_image_comes_back_as_an_image() {
    let image = download(&Crm::new(), &json!(1));
    assert_eq!([&image["type"], &image["mimeType"]], ["image", "image/png"]);
    assert_has(image["data"].as_str().unwrap(), "iVBORw0KGgo");
}

#[test]
fn a_text_file_comes_back_as_a_resource() {
    let file = download(&Crm::new(), &json!(2));
    assert_eq!(file["type"], "resource");
    assert_eq!(file["resource"]["uri"], "crm://attachments/2");
    assert_eq!(file["resource"]["text"], "Deliver to the back door before 06:00.");
}

#[test]
fn an_upload_is_listed_and_comes_back_unchanged() {
    let crm = Crm::new();
    let file =
        json!({"client_id": 3, "file_name": "a.zip", "mime_type": "application/zip", "base64": "AP+A"});
    let added = crm.data("backoffice", "attachments_upload", &file);
    assert_eq!(added["size"], 3);
    assert_eq!(crm.data("support", "attachments_list", &json!({"client_id": 3}))["items"], json!([added]));
    assert_eq!(download(&crm, &added["id"])["resource"]["blob"], "AP+A");
}

#[test]
fn bad_requests_are_refused() {
    let crm = Crm::new();
    let attachments = Attachments::new(crm.database());
    assert_eq!(attachments.upload(1, "a.txt", "text/plain", "not base64"), Err(CrmError::NotBase64));
    assert_eq!(attachments.upload(99, "a.txt", "text/plain", "AP+A"), Err(CrmError::NotFound("client", 99)));
    assert_eq!(attachments.download(99), Err(CrmError::NotFound("attachment", 99)));
}
