// scripts/page.mjs makes this module from src/page/.
declare module 'certgate:page' {
  export const markup: string
  export const script: string
  export const style: string
}
