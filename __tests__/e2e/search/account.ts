// What the search prints.
import { filesOf } from './configuration.js'

const indent = (text) => text.trimEnd().replace(/^/gm, '    ')

function resultOf({ command, fault, claim }) {
  const said = [claim.status, claim.outcome ?? (command === 'scan' ? claim.verdict : undefined), claim.reason]
  return `${command}${fault ? `[${fault.kind}]` : ''}=${said.filter((part) => part !== undefined).join('/')}`
}

export function summaryOf({ roots, issuer, certificates, release }, { steps, breaches }) {
  const root = certificates.map(({ age, link }) => `${age} ${link}`).join(' + ')
  const verdict = breaches.length > 0 ? `BREACH ${breaches[0].promise}` : 'ok'
  return [
    verdict,
    `${issuer}${roots > 1 ? `, ${roots} roots` : ''}: ${root}`,
    `release: ${release}`,
    steps.map(resultOf).join(' '),
  ].join(' | ')
}

/** The root with the release in it. A line that the release removed or added is marked - or +. */
export function rootOf(choices) {
  const earlier = filesOf(choices, false)
  const files = Object.entries(filesOf(choices, true)).map(([name, text]) => {
    const [was, now] = [earlier[name].split('\n'), text.split('\n')]
    const marked = now.map((line, at) => {
      if (was.includes(line)) return `  ${line}`
      return at < was.length && !now.includes(was[at]) ? `- ${was[at]}\n+ ${line}` : `+ ${line}`
    })
    return `  ${name}:\n${indent(marked.join('\n'))}`
  })
  return [`  choices: ${JSON.stringify(choices)}`, ...files].join('\n')
}

export function accountOf({ seed, tool, choices }, { steps, breaches }) {
  return [
    `  Again: npm run search -- 1 --seed ${seed} --tool ${tool} --keep`,
    ...breaches.map(({ promise, detail }) => `  Promise ${promise}: ${detail}`),
    rootOf(choices),
    ...steps.flatMap((step) => [
      `  ${resultOf(step)}`,
      ...[...step.claim.headline, ...step.claim.findings].map(indent),
    ]),
  ].join('\n')
}
