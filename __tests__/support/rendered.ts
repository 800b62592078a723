import { marked } from 'marked'

/** Markdown as a reader meets it: which elements it makes, and its text outside code. */
export function rendered(markdown: string) {
  const html = marked.parse(markdown.replace(/^<!-- certgate.*\n/, ''), { async: false, gfm: true })
  return {
    html,
    elements: new Set(Array.from(html.matchAll(/<([^\s>/]+)/g), ([, name]) => name)),
    outsideCode: html.replace(/<code[^>]*>[^]*?<\/code>/g, ' ').replace(/<[^>]*>|&#?\w+;/g, ' '),
  }
}
