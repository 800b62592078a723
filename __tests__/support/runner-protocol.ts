// How the runner reads what a step says: its file commands, and the workflow commands in its log.

export interface WorkflowCommand {
  name: string
  properties: Record<string, string>
  message: string
}

const ESCAPES: Record<string, string> = { '%0D': '\r', '%0A': '\n', '%3A': ':', '%2C': ',', '%25': '%' }

/** The lines of GITHUB_OUTPUT: `name=value`, or `name<<END` down to `END`. */
export function parseOutputs(text: string) {
  const outputs: Record<string, string> = {}
  const lines = text.split('\n')
  for (let line = lines.shift(); line !== undefined; line = lines.shift()) {
    if (line === '') continue
    const [, name, operator, rest] = /^(.+?)(=|<<)(.*)$/.exec(line) ?? []
    if (operator === '=') outputs[name] = rest
    else if (!lines.includes(rest)) throw new Error(`The runner would refuse this line of GITHUB_OUTPUT: ${line}`)
    else
      outputs[name] = lines
        .splice(0, lines.indexOf(rest) + 1)
        .slice(0, -1)
        .join('\n')
  }
  return outputs
}

function parseCommand(line: string): WorkflowCommand | undefined {
  // The old `##[name]` form counts anywhere in a line.
  const match = /^\s*::([\w-]+)(?: (.*?))?::(.*)$/.exec(line) ?? /##\[([\w-]+)(?: (.*?))?\](.*)$/.exec(line)
  if (!match) return undefined
  const [, name, properties = '', message] = match
  const pairs = [...properties.matchAll(/(\w+)=([^,]*)/g)]
  const decode = (text: string, codes: RegExp) => text.replace(codes, (code) => ESCAPES[code])
  return {
    name,
    properties: Object.fromEntries(pairs.map(([, key, value]) => [key, decode(value, /%(0D|0A|3A|2C|25)/g)])),
    message: decode(message, /%(0D|0A|25)/g),
  }
}

/** The commands in one stream that the runner would obey: none between `stop-commands` and its token. */
export function parseCommands(log: string) {
  const commands: WorkflowCommand[] = []
  let resumeToken: string | undefined
  for (const command of log.split(/\r\n?|\n/).flatMap((line) => parseCommand(line) ?? [])) {
    if (command.name === resumeToken) resumeToken = undefined
    else if (resumeToken !== undefined) continue
    else if (command.name === 'stop-commands') resumeToken = command.message
    else commands.push(command)
  }
  return commands
}
