//! How each format is named, in configs and on disk.

pub(super) const SAVED_MODEL: &str = "saved_model.pb";

/// Each `model_type`, with its usual file.
pub(super) const TREE_FILES: [(&str, &str); 6] = [
    ("xgboost_json", "xgboost.json"),
    ("xgboost_ubj", "xgboost.ubj"),
    ("xgboost", "xgboost.model"),
    ("lightgbm", "model.txt"),
    ("treelite_checkpoint", "checkpoint.tl"),
    ("sklearn", "model.joblib"),
];

/// A kind of model file that a framework's Python package runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// TensorFlow's SavedModel.
    SavedModel,
    /// A frozen TensorFlow graph.
    GraphDef,
    /// PyTorch's `.pt2`: an exported program, or a package compiled from one.
    TorchProgram,
    /// XGBoost, LightGBM, Treelite and scikit-learn, as Triton's `fil`.
    Trees,
    /// A TensorRT plan. This has not been run on a GPU.
    TensorRt,
}

pub(super) struct Description {
    pub(super) backend: &'static str,
    pub(super) platform: Option<&'static str>,
    pub(super) files: &'static [&'static str],
    pub(super) endings: &'static [&'static str],
    /// In the package `larissa_formats`.
    pub(super) module: &'static str,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[Self::SavedModel, Self::GraphDef, Self::TorchProgram, Self::Trees, Self::TensorRt];

    pub(super) fn description(self) -> Description {
        match self {
            Self::SavedModel => Description {
                backend: "tensorflow",
                platform: Some("tensorflow_savedmodel"),
                files: &["model.savedmodel"],
                endings: &[".savedmodel", SAVED_MODEL],
                module: "saved_model",
            },
            Self::GraphDef => Description {
                backend: "tensorflow",
                platform: Some("tensorflow_graphdef"),
                files: &["model.graphdef"],
                endings: &[".graphdef", ".pb"],
                module: "graph_def",
            },
            Self::TorchProgram => Description {
                backend: "pytorch",
                platform: Some("torch_aoti"),
                files: &["model.pt2"],
                endings: &[".pt2"],
                module: "torch_program",
            },
            Self::Trees => Description {
                backend: "fil",
                platform: None,
                files: &[
                    "xgboost.json",
                    "xgboost.ubj",
                    "xgboost.model",
                    "model.txt",
                    "checkpoint.tl",
                    "model.joblib",
                    "model.pkl",
                ],
                endings: &[".json", ".ubj", ".model", ".bst", ".txt", ".tl", ".joblib", ".pkl"],
                module: "trees",
            },
            Self::TensorRt => Description {
                backend: "tensorrt",
                platform: Some("tensorrt_plan"),
                files: &["model.plan"],
                endings: &[".plan", ".engine", ".trt"],
                module: "tensorrt_plan",
            },
        }
    }
}
