export const STATE = 'terraform.tfstate'

/** Every object of a raw state, with its address. `attributes` is the state's own, so that it can be edited. */
export function objectsOf({ resources }) {
  return resources
    .filter(({ mode }) => mode === 'managed')
    .flatMap(({ module, type, name, instances }) =>
      instances.map(({ index_key: key, deposed, attributes }) => ({
        address: `${module ? `${module}.` : ''}${type}.${name}${key === undefined ? '' : `["${key}"]`}`,
        deposed: deposed !== undefined,
        attributes,
      })),
    )
}

/** The current object of certificate `name`, in a block whose name starts with one of `roles`. */
export function objectFor(objects, roles, name) {
  const pattern = new RegExp(`\\.(${roles.join('|')})_(${name}\\b|all\\["${name}"\\])`)
  return objects.find(({ address, deposed }) => !deposed && pattern.test(address))
}
