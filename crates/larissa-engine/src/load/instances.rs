use larissa_backend::Backend;
use larissa_config::{InstanceGroup, InstanceKind, ModelConfig, Problem};

const MAX_INSTANCES: usize = 1024;

/// Fills in each group's name, kind and count, and returns how many instances take work.
pub(super) fn place(config: &mut ModelConfig, backend: &dyn Backend, cpus: usize) -> Result<usize, Problem> {
    if config.instance_group.is_empty() {
        let mut group = InstanceGroup::default();
        group.name.clone_from(&config.name);
        config.instance_group.push(group);
    }
    for (index, group) in config.instance_group.iter_mut().enumerate() {
        if group.kind == InstanceKind::Gpu {
            let problem =
                Problem::new(format!("instance_group[{index}].kind"), "this server runs models on the CPU only");
            return Err(problem.with_help("use KIND_CPU or KIND_AUTO"));
        }
        if group.kind == InstanceKind::Auto {
            group.kind = InstanceKind::Cpu;
            group.gpus.clear();
        }
        if group.name.is_empty() {
            group.name = format!("{}_{index}", config.name);
        }
        if group.count == 0 {
            group.count = backend.default_instances(cpus).clamp(1, MAX_INSTANCES) as i32;
        }
    }
    let active = config.instance_group.iter().filter(|group| !group.passive).map(|group| group.count as usize).sum();
    if (1..=MAX_INSTANCES).contains(&active) {
        return Ok(active);
    }
    Err(Problem::new("instance_group", format!("a model needs 1 to {MAX_INSTANCES} active instances, not {active}")))
}
