export type Child = Node | string | false | null | undefined

/** A string becomes a text node, so nobody's text is ever read as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children.filter((child) => typeof child === 'string' || child instanceof Node))
  return made
}

export function byId<Kind extends HTMLElement>(id: string, kind: new () => Kind): Kind {
  const found = document.getElementById(id)
  if (found instanceof kind) return found
  throw new Error(`The page has no #${id}.`)
}

/** A message, with its code spans as such. */
export function prose(message: string): Child[] {
  return message
    .split(/(?<!`)(`+)(?!`)(.*?)(?<!`)\1(?!`)/)
    .map((part, at) => [part, false as const, element('code', {}, part.trim())][at % 3])
}
