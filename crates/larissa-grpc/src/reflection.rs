//! Server reflection. tonic's own ends the stream at the first unknown name, and leaves out a file's imports.

use std::future::{Ready, ready};
use std::sync::LazyLock;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use larissa_api::Api;
use prost_reflect::{DescriptorError, DescriptorPool, FileDescriptor};
use tonic::server::StreamingService;
use tonic::{Code, Status, Streaming};
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest as Question;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse as Answer;
use tonic_reflection::pb::{v1, v1alpha};

/// The two versions are the same on the wire.
pub(crate) const SERVICES: [&str; 2] =
    ["grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection"];
pub(crate) const METHOD: &str = "ServerReflectionInfo";

static POOL: LazyLock<Result<DescriptorPool, DescriptorError>> = LazyLock::new(|| {
    let mut pool = DescriptorPool::decode(larissa_protocol::grpc::FILE_DESCRIPTOR_SET)?;
    for set in [tonic_health::pb::FILE_DESCRIPTOR_SET, v1::FILE_DESCRIPTOR_SET, v1alpha::FILE_DESCRIPTOR_SET] {
        pool.decode_file_descriptor_set(set)?;
    }
    Ok(pool)
});

pub(crate) struct Reflection(pub(crate) Api);

impl StreamingService<v1::ServerReflectionRequest> for Reflection {
    type Response = v1::ServerReflectionResponse;
    type ResponseStream = BoxStream<'static, Result<Self::Response, Status>>;
    type Future = Ready<Result<tonic::Response<Self::ResponseStream>, Status>>;

    fn call(&mut self, request: tonic::Request<Streaming<v1::ServerReflectionRequest>>) -> Self::Future {
        let pool = POOL.as_ref().map_err(|error| Status::internal(format!("the descriptors cannot be read: {error}")));
        // Tools keep their stream open for as long as they run, which must not hold up a shutdown.
        let questions = request.into_inner().take_until(self.0.draining());
        ready(pool.map(|pool| tonic::Response::new(questions.map_ok(move |asked| respond(pool, asked)).boxed())))
    }
}

fn respond(pool: &DescriptorPool, asked: v1::ServerReflectionRequest) -> v1::ServerReflectionResponse {
    let error =
        |code: Code, error_message| Answer::ErrorResponse(v1::ErrorResponse { error_code: code.into(), error_message });
    let answer = match &asked.message_request {
        Some(question) => answer(pool, question)
            .unwrap_or_else(|name| error(Code::NotFound, format!("this server's descriptors have no {name:.200}"))),
        None => error(Code::InvalidArgument, "the request asks nothing".to_owned()),
    };
    v1::ServerReflectionResponse {
        valid_host: asked.host.clone(),
        original_request: Some(asked),
        message_response: Some(answer),
    }
}

/// The error is what was not found.
fn answer<'a>(pool: &DescriptorPool, question: &'a Question) -> Result<Answer, &'a str> {
    match question {
        Question::FileByFilename(name) => pool.get_file_by_name(name).map(with_imports).ok_or(name),
        Question::FileContainingSymbol(name) => file_that_defines(pool, name).map(with_imports).ok_or(name),
        Question::FileContainingExtension(_) => Err("extensions"),
        Question::AllExtensionNumbersOfType(name) => {
            let none = v1::ExtensionNumberResponse { base_type_name: name.clone(), extension_number: Vec::new() };
            pool.get_message_by_name(name).map(|_| Answer::AllExtensionNumbersResponse(none)).ok_or(name)
        }
        Question::ListServices(_) => {
            let service = pool.services().map(|it| v1::ServiceResponse { name: it.full_name().to_owned() }).collect();
            Ok(Answer::ListServicesResponse(v1::ListServiceResponse { service }))
        }
    }
}

fn file_that_defines(pool: &DescriptorPool, symbol: &str) -> Option<FileDescriptor> {
    let in_services =
        pool.services().filter(|it| it.full_name() == symbol || it.methods().any(|it| it.full_name() == symbol));
    let in_messages = pool.all_messages().filter(|it| {
        it.full_name() == symbol
            || it.fields().any(|it| it.full_name() == symbol)
            || it.oneofs().any(|it| it.full_name() == symbol)
    });
    let in_enums =
        pool.all_enums().filter(|it| it.full_name() == symbol || it.values().any(|it| it.full_name() == symbol));
    let files = in_services.map(|it| it.parent_file()).chain(in_messages.map(|it| it.parent_file()));
    files.chain(in_enums.map(|it| it.parent_file())).next()
}

/// Clients take the first to be the one that they asked for.
fn with_imports(file: FileDescriptor) -> Answer {
    let (mut files, mut visited) = (vec![file], 0);
    while let Some(next) = files.get(visited) {
        let unseen: Vec<_> = next.dependencies().filter(|import| !files.contains(import)).collect();
        files.extend(unseen);
        visited += 1;
    }
    let file_descriptor_proto = files.iter().map(FileDescriptor::encode_to_vec).collect();
    Answer::FileDescriptorResponse(v1::FileDescriptorResponse { file_descriptor_proto })
}
