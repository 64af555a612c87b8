CREATE TABLE public.miniapp_documents (
    user_id text,
    id text,
    parent_id text,
    slug text,
    title text,
    description text,
    body text
);
CREATE TABLE public.miniapp_observations (
    user_id text,
    id text,
    type text,
    source text,
    message text,
    details text,
    data text,
    scope_ids text,
    created_at bigint
);
CREATE TABLE public.miniapp_sandbox_budgets (
    workspace text NOT NULL,
    full_at bigint NOT NULL
);
CREATE TABLE public.miniapp_sandbox_sets (
    set_key text NOT NULL,
    language text NOT NULL,
    registry text NOT NULL,
    dependencies text NOT NULL,
    status text NOT NULL,
    error_code text,
    error_message text,
    error_detail text,
    built_at bigint
);
CREATE TABLE public.miniapp_sandboxes (
    id text NOT NULL,
    workspace text NOT NULL,
    name text NOT NULL,
    language text NOT NULL,
    set_key text,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);
CREATE TABLE public.miniapp_schema (
    version integer NOT NULL
);
CREATE TABLE public.miniapp_signals (
    user_id text,
    id text,
    type text,
    data text,
    created_at bigint
);
CREATE TABLE public.miniapp_todos (
    user_id text,
    id text,
    parent_id text,
    title text,
    status text,
    rank text
);
INSERT INTO public.miniapp_documents VALUES ('ada', 'd1', NULL, 'notes', 'Notes', 'All of them', 'Été');
INSERT INTO public.miniapp_observations VALUES ('ada', 'o1', 'note', 'app', 'Seen', NULL, '{"n": 1}', '["s"]', 1767259800000);
INSERT INTO public.miniapp_sandbox_budgets VALUES ('failed', 1798275965164);
INSERT INTO public.miniapp_sandbox_budgets VALUES ('npm', 1798275966606);
INSERT INTO public.miniapp_sandbox_budgets VALUES ('pip', 1798275967658);
INSERT INTO public.miniapp_sandbox_budgets VALUES ('empty', 1798275968530);
INSERT INTO public.miniapp_sandbox_sets VALUES ('d707b8bedf7fe8b022973d00745193070e80ada8cf319e6114615c9e417b7fd3', 'python', 'http://@REGISTRY@/simple', '["no-such-package"]', 'failed', 'package_not_found', 'The registry has no package named "no-such-package".', 'Using pip 23.0.1 from /usr/lib/python3/dist-packages/pip (python 3.11)
Looking in indexes: http://@REGISTRY@/simple
ERROR: Could not find a version that satisfies the requirement no-such-package (from versions: none)
ERROR: No matching distribution found for no-such-package
', NULL);
INSERT INTO public.miniapp_sandbox_sets VALUES ('eb8e96083a552f2f4546990ce0323382917b2c07f2529dda2430ca3e1248b0ac', 'javascript', 'http://@REGISTRY@/npm', '["greeter","tiny"]', 'ready', NULL, NULL, NULL, 1798275961613);
INSERT INTO public.miniapp_sandbox_sets VALUES ('758af07c20076af11153f7c246cb8dca6264f9424eba50aedc64a5fc73b98ca3', 'python', 'http://@REGISTRY@/simple', '["greeter","tiny"]', 'ready', NULL, NULL, NULL, 1798275962487);
INSERT INTO public.miniapp_sandboxes VALUES ('c7c9c57724c3cce8bc928792317951e9', 'failed', 'failed', 'python', 'd707b8bedf7fe8b022973d00745193070e80ada8cf319e6114615c9e417b7fd3', 1798275959165, 1798275959165);
INSERT INTO public.miniapp_sandboxes VALUES ('d77fbda37038d84aa2b10b1ed800d5f4', 'npm', 'npm', 'javascript', 'eb8e96083a552f2f4546990ce0323382917b2c07f2529dda2430ca3e1248b0ac', 1798275960607, 1798275960607);
INSERT INTO public.miniapp_sandboxes VALUES ('11a4f484fe7cf9390bcfea729dca35a0', 'pip', 'pip', 'python', '758af07c20076af11153f7c246cb8dca6264f9424eba50aedc64a5fc73b98ca3', 1798275961658, 1798275961658);
INSERT INTO public.miniapp_sandboxes VALUES ('4dfc6fcc9dd3df583aa57e237ac96377', 'empty', 'empty', 'python', NULL, 1798275962531, 1798275962531);
INSERT INTO public.miniapp_schema VALUES (2);
INSERT INTO public.miniapp_signals VALUES ('ada', 's1', 'login', '{"device": "phone"}', 1767259800000);
INSERT INTO public.miniapp_todos VALUES ('ada', 't1', NULL, 'Plan', 'started', '1');
INSERT INTO public.miniapp_todos VALUES ('ada', 't2', 't1', 'Pack', 'draft', '1');
ALTER TABLE ONLY public.miniapp_sandbox_budgets
    ADD CONSTRAINT miniapp_sandbox_budgets_pkey PRIMARY KEY (workspace);
ALTER TABLE ONLY public.miniapp_sandbox_sets
    ADD CONSTRAINT miniapp_sandbox_sets_pkey PRIMARY KEY (set_key);
ALTER TABLE ONLY public.miniapp_sandboxes
    ADD CONSTRAINT miniapp_sandboxes_pkey PRIMARY KEY (id);
CREATE INDEX miniapp_documents_by_id ON public.miniapp_documents USING btree (user_id, COALESCE(id, ''::text) COLLATE "C");
CREATE INDEX miniapp_documents_by_parent ON public.miniapp_documents USING btree (user_id, COALESCE(parent_id, ''::text) COLLATE "C", COALESCE(slug, ''::text) COLLATE "C");
CREATE INDEX miniapp_observations_by_time ON public.miniapp_observations USING btree (user_id, created_at, COALESCE(id, ''::text) COLLATE "C");
CREATE INDEX miniapp_observations_by_type ON public.miniapp_observations USING btree (user_id, COALESCE(type, ''::text) COLLATE "C", created_at, COALESCE(id, ''::text) COLLATE "C");
CREATE UNIQUE INDEX miniapp_sandboxes_by_name ON public.miniapp_sandboxes USING btree (workspace, name);
CREATE INDEX miniapp_sandboxes_by_set ON public.miniapp_sandboxes USING btree (set_key);
CREATE INDEX miniapp_signals_by_time ON public.miniapp_signals USING btree (user_id, created_at, COALESCE(id, ''::text) COLLATE "C");
CREATE INDEX miniapp_signals_by_type ON public.miniapp_signals USING btree (user_id, COALESCE(type, ''::text) COLLATE "C", created_at, COALESCE(id, ''::text) COLLATE "C");
CREATE INDEX miniapp_todos_by_id ON public.miniapp_todos USING btree (user_id, COALESCE(id, ''::text) COLLATE "C");
CREATE INDEX miniapp_todos_by_parent ON public.miniapp_todos USING btree (user_id, COALESCE(parent_id, ''::text) COLLATE "C");
