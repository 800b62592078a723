// Lays resources out as `terraform show -json` does, each one in all the places where it stands in a real plan.
type Values = Record<string, unknown>

export interface Instance {
  type: string
  name: string
  /** The `for_each` key. */
  key?: string
  values: Values
  /** By attribute: `type.name.attribute` of another block in the module, or a local. */
  references?: Record<string, string>
  /** Whole addresses of blocks, indirect ones too, as the state records them. */
  dependsOn?: string[]
  change?: { actions: string[]; unknown?: string[]; set?: Values; forcedBy?: string }
}

export interface Module {
  name: string
  instances: Instance[]
}

const providerOf = (type: string) => type.split('_', 1).join()
const mapValues = <T>(values: Record<string, T>, map: (value: T, name: string) => unknown) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, map(value, name)]))

/** The shape of `sensitive_values` and `after_unknown`. */
function mirror(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(mirror)
  if (typeof value !== 'object' || value === null) return false
  const marks = Object.entries(value).map(([name, inner]) => [name, name.includes('private_key') || mirror(inner)])
  return Object.fromEntries(marks.filter(([, mark]) => mark !== false))
}

function entriesOf(module: string, { type, name, key, values, dependsOn, change }: Instance) {
  const address = `module.${module}.${type}.${name}${key === undefined ? '' : `["${key}"]`}`
  const provider_name = `registry.terraform.io/hashicorp/${providerOf(type)}`
  const identity = { address, mode: 'managed', type, name, index: key, provider_name }
  const { actions = ['no-op'], unknown = [], set, forcedBy } = change ?? {}
  const after = change
    ? mapValues({ ...values, ...set }, (value, attribute) => (unknown.includes(attribute) ? undefined : value))
    : values
  const sensitive = mirror(values)
  return {
    prior: { ...identity, schema_version: 0, values, sensitive_values: sensitive, depends_on: dependsOn },
    planned: { ...identity, schema_version: 0, values: after, sensitive_values: sensitive },
    change: {
      ...identity,
      module_address: `module.${module}`,
      change: {
        actions,
        before: values,
        after,
        after_unknown: Object.fromEntries(unknown.map((attribute) => [attribute, true])),
        before_sensitive: sensitive,
        after_sensitive: sensitive,
        replace_paths: forcedBy && [[forcedBy]],
      },
      action_reason: forcedBy && 'replace_because_cannot_update',
    },
  }
}

function blockOf({ type, name, key, references = {} }: Instance) {
  const expression = (reference: string) => {
    const block = reference.split('.', 2).join('.')
    // `a.b[each.key].c` is listed with neither its key nor its attribute.
    if (key !== undefined) return { references: [block, 'each.key'] }
    return { references: [...new Set([reference, block])] }
  }
  return {
    address: `${type}.${name}`,
    mode: 'managed',
    type,
    name,
    provider_config_key: providerOf(type),
    expressions: mapValues(references, expression),
    schema_version: 0,
    for_each_expression: key === undefined ? undefined : { references: ['var.services'] },
  }
}

function callOf({ name, instances }: Module) {
  const firsts = new Map(instances.map((instance) => [`${instance.type}.${instance.name}`, instance]))
  return [name, { source: `./modules/${name}`, module: { resources: [...firsts.values()].map(blockOf) } }]
}

export function planDocument(modules: Module[], timestamp: string) {
  const laidOut = modules.map(({ name, instances }) => ({
    address: `module.${name}`,
    entries: instances.map((instance) => entriesOf(name, instance)),
  }))
  const values = (side: 'prior' | 'planned') => ({
    root_module: {
      child_modules: laidOut.map(({ address, entries }) => ({ resources: entries.map((one) => one[side]), address })),
    },
  })
  const provider_config = mapValues({ aws: '6.46.0', tls: '4.3.0' }, (version_constraint, name) => ({
    name,
    full_name: `registry.terraform.io/hashicorp/${name}`,
    version_constraint,
  }))
  return {
    format_version: '1.2',
    terraform_version: '1.15.5',
    planned_values: values('planned'),
    resource_changes: laidOut.flatMap(({ entries }) => entries.map(({ change }) => change)),
    prior_state: { format_version: '1.0', terraform_version: '1.15.5', values: values('prior') },
    configuration: { provider_config, root_module: { module_calls: Object.fromEntries(modules.map(callOf)) } },
    timestamp,
    applyable: true,
    complete: true,
    errored: false,
  }
}
