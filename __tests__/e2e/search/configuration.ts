import { CONSUMER_MODULE, consumerBlocks, releaseStep } from './consumer-hcl.js'
import { checkBlock, issuerBlocks, issuerOutputs } from './issuer-hcl.js'
import { unitsOf } from './units.js'

export const hasUnrelatedChange = ({ release, alsoUnrelated }) =>
  release === 'unrelated' || (alsoUnrelated && release !== 'nowhere')

function fileOf(blocks) {
  const tidy = blocks.filter(Boolean).map((block) => block.replace(/\n\s*(?=\n)/g, ''))
  return `${tidy.join('\n\n')}\n`
}

/** The root's files, before the release or with it. */
export function filesOf(choices, released) {
  const files = { 'terraform.tfvars': `release = "${released ? 'v2' : 'v1'}"\n` }
  const main = ['variable "release" {}']
  for (const unit of unitsOf(choices)) {
    const { label, link } = unit
    const issuer = issuerBlocks(choices, unit, released)
    if (link.issuerInModule) {
      files[`modules/issuer_${label}/main.tf`] = fileOf([...issuer, ...issuerOutputs(unit)])
      main.push(`module "issuer_${label}" { source = "./modules/issuer_${label}" }`)
    } else main.push(...issuer)
    if (link.consumerInModule) files['modules/consumer/main.tf'] = fileOf(CONSUMER_MODULE)
    if (choices.lifecycle === 'check') main.push(checkBlock(unit))
    main.push(...consumerBlocks(choices, unit, released))
  }
  if (hasUnrelatedChange(choices)) main.push(releaseStep('unrelated', { service: 'unrelated' }))
  if (choices.certificates.some(({ link }) => link === 'template')) files['site.tftpl'] = 'certificate:\n${pem}\n'
  return { 'main.tf': fileOf(main), ...files }
}
