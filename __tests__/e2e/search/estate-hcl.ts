// An estate: one root issues, the last deploys, and a third may hand the certificate on between them.

const PARTS = ['pem', 'key', 'serial']

/** In the order of a plain apply. */
export const foldersOf = ({ roots }) => [['.'], ['certs', 'app'], ['certs', 'relay', 'app']][roots - 1]

export const remoteState = (folder) => `data "terraform_remote_state" "${folder}" {
  backend = "local"
  config = { path = "../${folder}/terraform.tfstate" }
}`

const partsFrom = (expression) => Object.fromEntries(PARTS.map((part) => [part, expression(part)]))

export const readFrom = (folder, label, index) =>
  partsFrom((part) => `data.terraform_remote_state.${folder}.outputs.cert_${part}_${label}${index}`)

export function outputsOf({ label, each }, values) {
  const value = (one) => (each ? `{ for name in ["a", "b"] : name => ${one.replace('each.key', 'name')} }` : one)
  return PARTS.map(
    (part) => `output "cert_${part}_${label}" {\n  value = ${value(values[part])}\n  sensitive = true\n}`,
  )
}

export function relayBlocks({ relay }, unit) {
  const { label, each, index } = unit
  const read = readFrom('certs', label, index)
  if (relay === 'outputs only') return outputsOf(unit, read)
  const input = PARTS.map((part) => `${part} = ${read[part]}`).join(', ')
  return [
    `resource "terraform_data" "relay_${label}" {\n  ${each}\n  input = { ${input} }\n}`,
    ...outputsOf(
      unit,
      partsFrom((part) => `terraform_data.relay_${label}${index}.output.${part}`),
    ),
  ]
}
