// The bundler inlines what is imported `with { type: 'text' }`.
declare module '*.yml' {
  const text: string
  export default text
}
