"""Words that are known to be no secret, where an unknown word may be one."""

_WORDS = """
    a add after agent agents all allow always an analyze and api app apply args as at auto backend bash basic before
    branch browser build bun by cache cargo check checkout chrome chromium claude clean cli client clone code codex
    commit compile compose config context coverage create curl cursor daemon data database debug default delete deno
    deploy describe dev development diff directory disable dist do docker docs done download echo edit else enable
    error eslint event exec export extension false fastmcp fetch fi file files filesystem firefox fix for force format
    frontend full gateway gemini generate get git github gitlab global head headless healthd help hook hooks host http
    https if image in index info init inspect install is isolated json latest lint list local localhost log login logs
    main make markdown master mcp memory merge migrate mode module mongodb mypy mysql name network never no node none
    not notify npm npx of off offline on only or origin output package packages playwright plugin pnpm podman port
    postgres prettier preview prod production project proxy publish pull push pytest python query quiet read readonly
    rebase redis registry release remote remove repo report reset restart restore root ruff run script scripts search
    send serve server service session setup shell short show silent source sqlite src sse ssh stable staging start
    stash status stdio stop streamable strict submit sync system table task test tests text the then to tool tools
    trace true typecheck unit up update upgrade user uvx validate verbose verify version view warn warning watch web
    with worker workspace write yaml yarn yes
"""
WORDS = frozenset(_WORDS.split())
